// Package e2e tests the archscaler program against a real control plane.
package e2e

import (
	"testing"

	"github.com/archscaler/archscaler/internal/testcluster/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
