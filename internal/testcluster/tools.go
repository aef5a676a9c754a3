package testcluster

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// RepoRoot returns the folder of the module that holds the working directory.
func RepoRoot(ctx context.Context) (string, error) {
	return moduleDir(ctx, "github.com/archscaler/archscaler")
}

func moduleDir(ctx context.Context, module string) (string, error) {
	return output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module))
}

// ToolDir returns the folder of one of hack/tools.sh's tools, installing it if need be.
func ToolDir(ctx context.Context, tool string) (string, error) {
	root, err := RepoRoot(ctx)
	if err != nil {
		return "", err
	}
	return output(exec.CommandContext(ctx, filepath.Join(root, "hack", "tools.sh"), tool))
}

func output(cmd *exec.Cmd) (string, error) {
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return strings.TrimSpace(string(out)), nil
}

// FreeAddresses returns n distinct loopback addresses that nothing listens on.
func FreeAddresses(n int) ([]string, error) {
	var addresses []string
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = l.Close() }() // only at the end, or a port could come twice
		addresses = append(addresses, l.Addr().String())
	}
	return addresses, nil
}

// BuildArchscaler builds the product as `make build` does, and returns the program's path.
func BuildArchscaler(ctx context.Context) (string, error) {
	root, err := RepoRoot(ctx)
	if err != nil {
		return "", err
	}
	program := filepath.Join(root, "bin", "archscaler")
	_, err = output(exec.CommandContext(ctx, "go", "build", "-o", program, "github.com/archscaler/archscaler/cmd/archscaler"))
	return program, err
}

// Command is exec.Command for a program that must not look for a cloud's metadata service.
func Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true")
	return cmd
}
