// Package benchmarks measures the whole path from API object to plan.
// docs/performance.md has the commands and the figures.
package benchmarks
