package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	standin "github.com/archscaler/archscaler/internal/awsstandin"
)

func TestRewrite(t *testing.T) {
	const old = "date 2020-01-01\nregion us-east-1\nfamily m7g arm64 4 0.04 2\ntype t3.nano amd64 2 0.5 0 0.005\n"
	path := filepath.Join(t.TempDir(), "ratecard.txt")
	if err := os.WriteFile(path, []byte(old), 0o600); err != nil {
		t.Fatal(err)
	}
	var account standin.Account
	sell := func(name, arch string, cpu, mib int, price string, gpus ...standin.GPU) {
		account.Types = append(account.Types, standin.InstanceType{Name: name, VCPUs: cpu, MemoryMiB: mib, Architectures: []string{arch}, GPUs: gpus})
		account.Products = append(account.Products, standin.Product{Region: "us-east-1", Type: name, Price: price})
	}
	sell("m7g.large", "arm64", 2, 8192, "0.0816000000")
	sell("m7g.xlarge", "arm64", 4, 16384, "0.0000000000")
	sell("i4i.large", "x86_64", 2, 16384, "0.1720000000")
	server := standin.Start(t, account)

	err := rewrite(t.Context(), path, nil)
	if text, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), `["t3"]`) || string(text) != old {
		t.Fatalf("with a family missing, got error %v and the card\n%s", err, text)
	}

	sell("t3.nano", "x86_64", 2, 512, "0.0052000000")
	sell("g6.xlarge", "x86_64", 4, 16384, "0.8048000000", standin.GPU{Manufacturer: "NVIDIA", Count: 1})
	server.Set(account)
	const want = "USD\ntype g6.xlarge amd64 4 16 1 0.8048\ntype m7g.large arm64 2 8 0 0.0816\ntype t3.nano amd64 2 0.5 0 0.0052\n"
	check := func(err error) {
		t.Helper()
		text, _ := os.ReadFile(path)
		if card := string(text); err != nil || !strings.HasSuffix(card, want) || !strings.Contains(card, "\nregion us-east-1\n") || strings.Contains(card, "2020") {
			t.Errorf("got error %v and the card\n%s", err, card)
		}
	}
	target := exec.CommandContext(t.Context(), "make", "-C", "../../../..", "rate-card", "CARD="+path, "FAMILIES=g6")
	target.Stderr = t.Output()
	check(target.Run())
	// The new card names its families for the next time.
	check(rewrite(t.Context(), path, nil))
}
