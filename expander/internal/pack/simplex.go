package pack

// simplex is a revised simplex method for min c·x, Ax = b, x ≥ 0, made for
// column generation: the caller brings each entering column, reads the duals
// after every pivot, and may add a row that no basic column touches yet.
type simplex struct {
	stride  int
	inverse []float64 // of the basis, column by column
	basis   []*column
	x       []float64
	duals   []float64
	step    []float64
}

type column struct {
	cost    float64
	entries []entry
	// A column that stands for a fill has its kind and its contents, by row.
	kind  int
	picks []Share
}

type entry struct {
	row int
	a   float64
}

// reset empties the program, and makes room for so many rows.
func (s *simplex) reset(rows int) {
	if s.stride = rows; len(s.inverse) < rows*rows {
		s.inverse, s.step = make([]float64, rows*rows), make([]float64, rows)
	} else {
		clear(s.inverse[:rows*rows])
	}
	s.basis, s.x, s.duals = s.basis[:0], s.x[:0], s.duals[:0]
}

// addRow adds a row with right-hand side b and a basic slack of the given cost.
func (s *simplex) addRow(b, cost float64) int {
	row := len(s.x)
	s.inverse[row*s.stride+row] = 1
	s.basis, s.x, s.duals = append(s.basis, nil), append(s.x, b), append(s.duals, cost)
	return row
}

func (s *simplex) reducedCost(c *column) float64 {
	reduced := c.cost
	for _, e := range c.entries {
		reduced -= mul(e.a, s.duals[e.row])
	}
	return reduced
}

// enter pivots c into the basis, and returns the number of operations it took.
func (s *simplex) enter(c *column) int {
	n := len(s.x)
	step := s.step[:n]
	clear(step)
	for _, e := range c.entries {
		addScaled(step, e.a, s.inverse[e.row*s.stride:])
	}
	work := n * (len(c.entries) + 8)
	out := s.leaving(step)
	if out < 0 {
		return work
	}
	reduced, pivot := s.reducedCost(c), step[out]
	for j := range n {
		col := s.inverse[j*s.stride:][:n]
		if f := col[out] / pivot; f > 1e-13 || f < -1e-13 {
			addScaled(col, -f, step)
			col[out] = f
			s.duals[j] += mul(reduced, f)
			work += n
		}
	}
	amount := max(0, s.x[out]) / pivot
	addScaled(s.x, -amount, step)
	s.x[out], s.basis[out] = amount, c
	return work
}

// leaving is the ratio test. Among near ties it favours the largest pivot.
func (s *simplex) leaving(step []float64) int {
	out, least := -1, infinity
	for i, d := range step {
		if d > 1e-7 {
			if ratio := (max(0, s.x[i]) + 1e-10) / d; ratio < least {
				out, least = i, ratio
			}
		}
	}
	return out
}

// addScaled adds f times src to dst.
func addScaled(dst []float64, f float64, src []float64) {
	src = src[:len(dst)]
	for len(dst) >= 4 && len(src) >= 4 {
		dst[0] += mul(f, src[0])
		dst[1] += mul(f, src[1])
		dst[2] += mul(f, src[2])
		dst[3] += mul(f, src[3])
		dst, src = dst[4:], src[4:]
	}
	for i := range dst {
		dst[i] += mul(f, src[i])
	}
}
