// Package hidden lets an exported struct carry a value that only this module
// can reach, so that the value is no promise to other programs. The struct
// embeds a Field under an unexported alias.
package hidden

// Field holds the value.
type Field[T any] struct{ value T }

func (f *Field[T]) pointer() *T { return &f.value }

// In returns the value that a struct carries.
func In[T any](holder interface{ pointer() *T }) *T { return holder.pointer() }

// With returns a struct with the value that it carries replaced.
func With[S, T any, P interface {
	*S
	pointer() *T
}](holder S, value T) S {
	*P(&holder).pointer() = value
	return holder
}

// New returns a new struct that carries a value and nothing else.
func New[S, T any, P interface {
	*S
	pointer() *T
}](value T) *S {
	var holder S
	return new(With[S, T, P](holder, value))
}

// Of returns a copy of the value that a struct carries.
func Of[T any](holder interface{ pointer() *T }) T { return *holder.pointer() }
