package pricing

import (
	_ "embed"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/archscaler/archscaler/arch"
)

//go:embed ratecard.txt
var rateCardText string

// rateCard has the on-demand prices of one AWS region on one day.
type rateCard struct {
	date, region string
	types        map[string]listing
}

type listing struct {
	shape  Shape
	hourly float64
}

// parseRateCard reads the format that ratecard.txt describes. The text is part
// of the binary, so a mistake in it is a bug, and panics.
func parseRateCard(text string) *rateCard {
	card := &rateCard{types: make(map[string]listing, 1024)}
	for line := range strings.Lines(text) {
		f := strings.Fields(line)
		if len(f) == 0 {
			continue
		}
		switch f[0] {
		case "date":
			card.date = f[1]
		case "region":
			card.region = f[1]
		case "family":
			card.addFamily(f[1], arch.Of(f[2]), number(f[3]), number(f[4]), f[5:])
		case "type":
			shape := sized(arch.Of(f[2]), int64(number(f[3])), number(f[4]))
			shape.GPUs = int64(number(f[5]))
			card.types[f[1]] = listing{shape, number(f[6])}
		}
	}
	return card
}

func (c *rateCard) addFamily(family string, a arch.Set, gibPerCPU, usdPerCPU float64, sizes []string) {
	var cpu int64
	for _, size := range sizes {
		switch {
		case size == "metal":
		case strings.HasPrefix(size, "metal-"):
			cpu = awsCPUs(size)
		default:
			cpu = int64(number(size))
			size = awsSize(cpu)
		}
		c.types[family+"."+size] = listing{sized(a, cpu, float64(cpu)*gibPerCPU), rounded(float64(cpu) * usdPerCPU)}
	}
}

func number(s string) float64 {
	n, err := strconv.ParseFloat(s, 64)
	if err != nil {
		panic(fmt.Sprintf("rate card: %v", err))
	}
	return n
}

func sized(a arch.Set, cpu int64, gib float64) Shape {
	return Shape{Arch: a, CPU: cpu, MemoryMiB: int64(gib * 1024)}
}

// rounded drops the noise of multiplication, so that equal prices compare equal.
func rounded(usd float64) float64 { return math.Round(usd*1e9) / 1e9 }
