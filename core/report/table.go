package report

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// Printable escapes whatever in a user's text a terminal would act on.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// page collects a report.
type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) {
	p.WriteString(Printable(fmt.Sprintf(format, args...)) + "\n")
}

// section writes a titled table, unless it has no rows. The header may be nil.
func (p *page) section(title string, header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	p.line("%s", title)
	table := tabwriter.NewWriter(p, 0, 0, 2, ' ', 0)
	if header != nil {
		rows = append([][]string{header}, rows...)
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Printable(cell)
		}
		_, _ = fmt.Fprintln(table, strings.TrimRight("  "+strings.Join(cells, "\t"), "\t")) // a Builder never fails
	}
	_ = table.Flush()
	p.line("")
}

// cut keeps a list short enough to take in at a glance.
func cut(rows [][]string) [][]string {
	const most = 20
	if len(rows) <= most {
		return rows
	}
	return append(rows[:most:most], []string{fmt.Sprintf("… and %d more; -o json lists all", len(rows)-most)})
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
