// Package seal closes the driver's interfaces to outside implementers, so that they can grow.
package seal

// Sealed is embedded by each of those interfaces.
type Sealed interface{ sealed() }

// Seal is embedded by each implementation.
type Seal struct{}

func (Seal) sealed() {}
