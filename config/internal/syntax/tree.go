package syntax

// Piece is a top-level block with the comments before it.
type Piece struct {
	File string
	Line int
	Text string
}
