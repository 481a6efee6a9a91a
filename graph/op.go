package graph

// Op is what a node does: one of the pointer types in this package.
type Op interface {
	// Kind is the type of the block that declares the op, such as "kernel".
	Kind() string
	// Access is the memory that the op itself touches, its bodies aside.
	Access() Access
	op()
}

// Access is the memory that an op may touch. A region that is both read and
// written stands in both lists.
type Access struct {
	Reads  []Region `json:"reads,omitempty"`
	Writes []Region `json:"writes,omitempty"`
	// Opaque means that it may read and write anything.
	Opaque bool `json:"opaque,omitempty"`
}

// Kernel is a launch.
type Kernel struct {
	// Program is the ID of one of the graph's programs.
	Program Digest `json:"program"`
	// Entry is the kernel's name in the code, and Function its name in the source.
	Entry    string `json:"entry"`
	Function string `json:"function"`
	Grid     Dim3   `json:"grid"`
	Block    Dim3   `json:"block"`
	// Cluster is zero for a launch without clusters.
	Cluster      Dim3   `json:"cluster,omitzero"`
	SharedMemory uint32 `json:"shared_memory,omitempty"`
	Cooperative  bool   `json:"cooperative,omitempty"`
	Priority     int    `json:"priority,omitempty"`
	Fusible      bool   `json:"fusible,omitempty"`
	Args         []Arg  `json:"args,omitempty"`
	// Touches is what the config declares, or else what the code shows.
	Touches Access `json:"touches"`
}

// Arg is one kernel parameter, packed. The bytes that Pointers and Counters
// cover are zero until a launch fills them in.
type Arg struct {
	Bytes []byte `json:"bytes"`
	// Type is how to show a scalar; zero for a pointer or a struct.
	Type     Type      `json:"type,omitempty"`
	Pointers []Pointer `json:"pointers,omitempty"`
	Counters []Counter `json:"counters,omitempty"`
}

// Pointer is the address of a region, in the eight bytes At an offset of an Arg.
type Pointer struct {
	At int    `json:"at,omitempty"`
	To Region `json:"to"`
}

// Counter is the integer Start + Step·n At an offset of an Arg, where n counts
// the replays since Start and Step were applied.
type Counter struct {
	At    int   `json:"at,omitempty"`
	Type  Type  `json:"type"`
	Start int64 `json:"start"`
	Step  int64 `json:"step"`
	// Since is the count of replays at which they were applied. The planner sets it.
	Since int64 `json:"since,omitempty"`
}

// Memcpy copies between two regions of one size, which do not overlap.
type Memcpy struct {
	From Region `json:"from"`
	To   Region `json:"to"`
}

// Memset sets every element of a region to Value.
type Memset struct {
	To    Region `json:"to"`
	Type  Type   `json:"type"`
	Value []byte `json:"value"`
}

// Gemm is C = Alpha·A·B + Beta·C on row-major matrices, Batch times. After any
// transposing, A is M by K and B is K by N.
type Gemm struct {
	A     Matrix  `json:"a"`
	B     Matrix  `json:"b"`
	C     Matrix  `json:"c"`
	M     int64   `json:"m"`
	N     int64   `json:"n"`
	K     int64   `json:"k"`
	Batch int64   `json:"batch"`
	Alpha float64 `json:"alpha"`
	Beta  float64 `json:"beta"`
	TF32  bool    `json:"tf32,omitempty"`
}

// Matrix is an operand of a Gemm.
type Matrix struct {
	Region    Region `json:"region"`
	Type      Type   `json:"type"`
	Transpose bool   `json:"transpose,omitempty"`
	// Leading is the elements from one stored row to the next, and Stride from
	// one matrix of the batch to the next.
	Leading int64 `json:"leading"`
	Stride  int64 `json:"stride"`
}

// The host functions that every engine has. They only read their arguments.
const (
	HostPrint  = "print"
	HostAppend = "append"
)

// Host calls a function on the host.
type Host struct {
	Function string    `json:"function"`
	Args     []HostArg `json:"args,omitempty"`
	// File is the absolute path that HostAppend adds to.
	File string `json:"file,omitempty"`
}

// HostArg is a region of a host buffer.
type HostArg struct {
	Region Region `json:"region"`
	Type   Type   `json:"type"`
}

// Barrier runs after all earlier nodes of its scope, and before all later ones.
type Barrier struct{}

// EventRecord marks the moment when the node's DependsOn, or else all earlier
// nodes of its scope, are done.
type EventRecord struct {
	// External names an event that the embedding program supplies, to record it.
	External string `json:"external,omitempty"`
}

// EventWait holds back the later nodes of its scope. Exactly one field is set.
type EventWait struct {
	// Record is an earlier EventRecord node of the same list.
	Record Address `json:"record,omitempty"`
	// External names an event that the embedding program supplies.
	External string `json:"external,omitempty"`
}

// Conditional runs Then if Condition, one integer, is not zero, and otherwise Else.
type Conditional struct {
	Condition Region `json:"condition"`
	HasElse   bool   `json:"has_else,omitempty"`
	Then      []Node `json:"-"`
	Else      []Node `json:"-"`
}

// Loop repeats Body at most MaxIterations times.
type Loop struct {
	// While, if not zero, is one integer that is tested before each pass.
	While Region `json:"while,omitzero"`
	// Index, if not zero, is one integer that is set to each pass's number.
	Index         Region `json:"index,omitzero"`
	MaxIterations int64  `json:"max_iterations"`
	// FailAtLimit fails a replay in which While did not end the loop.
	FailAtLimit bool   `json:"fail_at_limit,omitempty"`
	Body        []Node `json:"-"`
}

func (*Kernel) Kind() string      { return "kernel" }
func (*Memcpy) Kind() string      { return "memcpy" }
func (*Memset) Kind() string      { return "memset" }
func (*Gemm) Kind() string        { return "gemm" }
func (*Host) Kind() string        { return "host" }
func (*Barrier) Kind() string     { return "barrier" }
func (*EventRecord) Kind() string { return "event_record" }
func (*EventWait) Kind() string   { return "event_wait" }
func (*Conditional) Kind() string { return "conditional" }
func (*Loop) Kind() string        { return "loop" }

func (*Kernel) op()      {}
func (*Memcpy) op()      {}
func (*Memset) op()      {}
func (*Gemm) op()        {}
func (*Host) op()        {}
func (*Barrier) op()     {}
func (*EventRecord) op() {}
func (*EventWait) op()   {}
func (*Conditional) op() {}
func (*Loop) op()        {}
