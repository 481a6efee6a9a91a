// Package integer rounds sizes, and moves integers of any width to and from their bytes.
package integer

import "encoding/binary"

// RoundUp returns the least multiple that is at least n, which is not negative.
func RoundUp[T int | int64](n, multiple T) T { return (n + multiple - 1) / multiple * multiple }

// Load reads up to 8 little-endian bytes.
func Load(from []byte) uint64 {
	var word [8]byte
	copy(word[:], from)
	return binary.LittleEndian.Uint64(word[:])
}

// Store writes as many of a value's low bytes as fit, little-endian.
func Store(to []byte, value uint64) {
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], value)
	copy(to, word[:])
}
