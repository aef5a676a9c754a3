// Package pack solves variable-sized vector bin packing: which bins to open,
// and what to put in each, at the least total cost. It knows nothing of
// Kubernetes. Its effort is bounded by counting work, so that one problem has
// one solution on any machine.
package pack

// Problem is a set of items to place and the kinds of bins on sale. All Need
// and Room vectors have the same length, and no negative entry.
type Problem struct {
	Items  []Item
	Bins   []Bin
	Limits []Limit
	// Quick trades a few percent of cost, or of the bound, for speed. It suits a
	// caller that screens many problems and solves the best again in full.
	Quick bool
}

// Item is Count interchangeable things.
type Item struct {
	Need  []int64
	Count int
	// Bins lists, in ascending order, the kinds of bin that may hold the item.
	Bins []int
	// PerBin caps how many share one bin. Zero means no cap.
	PerBin int
	// Conflicts lists, in ascending order, the other items that may not share a
	// bin with this one. The relation is symmetric.
	Conflicts []int
}

// Bin is a kind of bin, of which at most Max may be opened.
type Bin struct {
	Room []int64
	Cost float64 // not negative
	Max  int
}

// Limit caps a sum over all opened bins, such as their cores or their price.
type Limit struct {
	// PerBin is what one bin of each kind adds to the sum.
	PerBin []float64
	Total  float64
}

// Fill is Count opened bins of one kind with the same contents.
type Fill struct {
	Bin   int
	Count int
	Holds []Share
}

// Share is Count of one item.
type Share struct {
	Item  int
	Count int
}
