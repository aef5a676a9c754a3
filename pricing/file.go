package pricing

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/archscaler/archscaler/arch"
)

const (
	fileVersion = 1
	maxFileSize = 4 << 20
)

// priceFile is the stored form of a Sheet, described in docs/prices.md.
type priceFile struct {
	Version int         `yaml:"version"`
	Shapes  []fileShape `yaml:"shapes"`
	Prices  []filePrice `yaml:"prices"`
}

type fileShape struct {
	InstanceType string `json:"instanceType" yaml:"instanceType"`
	Arch         string `json:"arch" yaml:"arch"`
	CPU          uint16 `json:"cpu" yaml:"cpu"`
	MemoryMiB    uint32 `json:"memoryMiB" yaml:"memoryMiB"`
	GPUs         uint16 `json:"gpus,omitempty" yaml:"gpus"`
}

type filePrice struct {
	Provider     string  `json:"provider" yaml:"provider"`
	Region       string  `json:"region" yaml:"region"`
	InstanceType string  `json:"instanceType" yaml:"instanceType"`
	OS           OS      `json:"os,omitempty" yaml:"os"`
	Zone         string  `json:"zone,omitempty" yaml:"zone"`
	Spot         bool    `json:"spot,omitempty" yaml:"spot"`
	Hourly       float64 `json:"hourly" yaml:"hourly"`
	Fetched      string  `json:"fetched,omitempty" yaml:"fetched"`
}

// ReadSheet reads a price file, as JSON or YAML.
func ReadSheet(r io.Reader) (Sheet, error) {
	file, err := decodeFile(r)
	if err != nil {
		return Sheet{}, err
	}
	sheet := Sheet{Shapes: map[string]Shape{}, Prices: map[Offer]Price{}}
	for i, shape := range file.Shapes {
		if err := shape.addTo(sheet); err != nil {
			return Sheet{}, fmt.Errorf("shapes[%d] (%q): %w", i, shape.InstanceType, err)
		}
	}
	for i, price := range file.Prices {
		if err := price.addTo(sheet); err != nil {
			return Sheet{}, fmt.Errorf("prices[%d] (%q): %w", i, price.InstanceType, err)
		}
	}
	return sheet, nil
}

func decodeFile(r io.Reader) (file priceFile, _ error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	if err != nil {
		return file, err
	}
	if len(data) > maxFileSize {
		return file, errors.New("a price file may have at most 4 MiB")
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	// Decoding goes on past an unknown key, which a later version explains.
	err = decoder.Decode(&file)
	mismatch, _ := errors.AsType[*yaml.TypeError](err)
	var rest any
	switch {
	case file.Version > fileVersion:
		return file, fmt.Errorf("version %d needs a newer archscaler: this one reads version %d", file.Version, fileVersion)
	case err != nil && mismatch == nil && !errors.Is(err, io.EOF):
		return file, err
	case file.Version != fileVersion:
		return file, fmt.Errorf("not a price file: it lacks the key version, with the number %d", fileVersion)
	case mismatch != nil:
		return file, fmt.Errorf("%+q", mismatch.Errors[0])
	}
	if err := decoder.Decode(&rest); rest != nil || err != nil && !errors.Is(err, io.EOF) {
		return file, errors.New("a price file must be one document")
	}
	return file, nil
}

func (f fileShape) addTo(sheet Sheet) error {
	a, err := arch.Parse(f.Arch)
	_, repeated := sheet.Shapes[f.InstanceType]
	switch {
	case f.InstanceType == "" || f.CPU == 0 || f.MemoryMiB == 0:
		return errors.New("needs instanceType, cpu and memoryMiB")
	case err != nil:
		return err
	case repeated:
		return errors.New("is listed twice")
	}
	sheet.Shapes[f.InstanceType] = Shape{Arch: a, CPU: int64(f.CPU), MemoryMiB: int64(f.MemoryMiB), GPUs: int64(f.GPUs)}
	return nil
}

func (f filePrice) addTo(sheet Sheet) (err error) {
	if f.OS == "linux" {
		f.OS = Linux
	}
	offer := Offer{Provider: cmp.Or(f.Provider, "aws"), InstanceType: f.InstanceType, Region: f.Region, Zone: f.Zone, Spot: f.Spot, OS: f.OS}
	_, repeated := sheet.Prices[offer]
	switch {
	case f.InstanceType == "" || f.Region == "":
		return errors.New("needs instanceType and region")
	case strings.ContainsFunc(f.InstanceType+f.Region+f.Zone, unicode.IsSpace):
		return errors.New("instanceType, region and zone must have no spaces")
	case !slices.Contains([]string{"aws", "azure", "gcp"}, offer.Provider):
		return fmt.Errorf("provider must be aws, azure or gcp, not %q", f.Provider)
	case f.OS != Linux && f.OS != Windows:
		return fmt.Errorf("os must be linux or windows, not %q", f.OS)
	case !(f.Hourly > 0) || math.IsInf(f.Hourly, 0):
		return errors.New("hourly must be a number above 0")
	case f.Hourly > MaxHourly:
		return fmt.Errorf("hourly must be at most %d", MaxHourly)
	case repeated:
		return errors.New("is listed twice")
	}
	price := Price{Hourly: f.Hourly, Origin: FromFile}
	if f.Fetched != "" {
		if price.Fetched, err = time.Parse(time.RFC3339, strings.Replace(f.Fetched, " ", "T", 1)); err != nil {
			return fmt.Errorf("fetched must be a time such as 2026-07-20T12:00:00Z, not %q", f.Fetched)
		}
	}
	sheet.Prices[offer] = price
	return nil
}

// Write stores the sheet as a price file: JSON with one entry a line, sorted,
// so that two versions diff well.
func (s Sheet) Write(w io.Writer) error {
	var shapes []fileShape
	for name, shape := range s.Shapes {
		shapes = append(shapes, fileShape{name, shape.Arch.String(), uint16(shape.CPU), uint32(shape.MemoryMiB), uint16(shape.GPUs)})
	}
	var prices []filePrice
	for o, price := range s.Prices {
		entry := filePrice{Provider: o.Provider, Region: o.Region, InstanceType: o.InstanceType, OS: o.OS, Zone: o.Zone, Spot: o.Spot, Hourly: price.Hourly}
		if !price.Fetched.IsZero() {
			entry.Fetched = price.Fetched.UTC().Format(time.RFC3339)
		}
		prices = append(prices, entry)
	}
	shapeLines, shapesErr := jsonLines(shapes)
	priceLines, pricesErr := jsonLines(prices)
	if err := cmp.Or(shapesErr, pricesErr); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "{\n  \"version\": %d,\n  \"shapes\": [%s\n  ],\n  \"prices\": [%s\n  ]\n}\n", fileVersion, shapeLines, priceLines)
	return err
}

func jsonLines[T fileShape | filePrice](entries []T) (string, error) {
	lines := make([]string, len(entries))
	for i, entry := range entries {
		line, err := json.Marshal(entry)
		if err != nil {
			return "", err
		}
		lines[i] = "\n    " + string(line)
	}
	slices.Sort(lines)
	return strings.Join(lines, ","), nil
}
