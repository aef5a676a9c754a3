package manifest

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Visitor receives what a walk finds.
type Visitor interface {
	// Document receives a document, or an item of a list, and may keep it.
	Document(Document) error
	// EndList follows the last item of a list.
	EndList(*List) error
	// PassOver receives a found file that is no manifest, with the reason if its
	// name suggested one.
	PassOver(name string, reason error)
}

// Walk reads a file, an archive, or a folder and all below it.
func Walk(ctx context.Context, root string, v Visitor) error {
	info, err := os.Stat(root)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		if ext := strings.ToLower(filepath.Ext(root)); slices.Contains([]string{".zip", ".xz", ".bz2", ".zst"}, ext) {
			return fmt.Errorf("%s: %s is not read: unpack it, and name the folder or file", Printable(root), ext)
		}
		return readFile(ctx, &File{Name: root, Named: true}, v)
	}
	// The separator makes the walk follow a root that is a link.
	root += string(filepath.Separator)
	return filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == root:
			return err
		case entry.IsDir() && hidden(entry.Name()):
			return filepath.SkipDir
		case entry.IsDir():
			return nil
		case hidden(entry.Name()) || !manifestName(name):
			v.PassOver(name, nil)
			return nil
		}
		info, err := os.Stat(name)
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() { // a pipe would block for ever
			v.PassOver(name, nil)
			return nil
		}
		return readFile(ctx, &File{Name: name}, v)
	})
}

// Read is Walk for a stream.
func Read(ctx context.Context, name string, r io.Reader, v Visitor) error {
	return unpack(ctx, &File{Name: name, Named: true}, r, v)
}

func hidden(name string) bool { return strings.HasPrefix(name, ".") && name != "." && name != ".." }

func manifestName(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz")))
}

func readFile(ctx context.Context, file *File, v Visitor) error {
	f, err := os.Open(file.Name)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	if info, err := f.Stat(); err == nil && info.Size() > MaxFileBytes {
		return fmt.Errorf("%s: %w", Printable(file.Name), errFileSize)
	}
	return unpack(ctx, file, f, v)
}

// unpack reads text, or a tar archive that the user named; either may be gzipped.
func unpack(ctx context.Context, file *File, source io.Reader, v Visitor) error {
	raw := &meter{ctx: ctx, r: source}
	r := bufio.NewReader(raw)
	if magic, _ := r.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(r)
		if err != nil {
			return fmt.Errorf("%s: %w", Printable(file.Name), err)
		}
		r = bufio.NewReader(&meter{ctx: ctx, r: unzipped, compressed: raw})
	}
	const tarMagicAt, tarMagic = 257, "ustar"
	head, _ := r.Peek(tarMagicAt + len(tarMagic))
	if file.Named && len(head) > tarMagicAt && string(head[tarMagicAt:]) == tarMagic && bytes.IndexByte(head, 0) >= 0 {
		return readArchive(ctx, file.Name, r, v)
	}
	return readText(file, r, v)
}

func readArchive(ctx context.Context, name string, r io.Reader, v Visitor) error {
	archive := tar.NewReader(r)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The checksum follows the last member.
			if _, err = io.Copy(io.Discard, r); err == nil {
				return nil
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", Printable(name), err)
		}
		member := name + "/" + strings.TrimPrefix(header.Name, "./")
		switch {
		case header.Typeflag == tar.TypeDir:
		case header.Typeflag != tar.TypeReg || !manifestName(member) || slices.ContainsFunc(strings.Split(header.Name, "/"), hidden):
			v.PassOver(member, nil)
		default:
			if err := unpack(ctx, &File{Name: member}, archive, v); err != nil {
				return err
			}
		}
	}
}

const headBytes = 32 << 10

func readText(file *File, source io.Reader, v Visitor) error {
	r := bufio.NewReaderSize(transform.NewReader(source, unicode.BOMOverride(unicode.UTF8.NewDecoder())), headBytes)
	head, _ := r.Peek(headBytes) // the next read meets the same error
	file.Foreign = !file.Named && !bytes.Contains(head, []byte("apiVersion")) && !kindKey.Match(head)

	split := splitYAML
	if jsonStart.Match(head) {
		split = splitJSON
	}
	err := split(file, r, v)
	var bad syntaxError
	if errors.As(err, &bad) && file.Foreign {
		v.PassOver(file.Name, err)
		return nil
	}
	return err
}

// syntaxError is a fault in a file's text, as opposed to one in reading it.
type syntaxError struct{ error }

var (
	errFileSize  = fmt.Errorf("larger than the limit of %d GiB", MaxFileBytes>>30)
	errExpansion = fmt.Errorf("expands to more than %d times its size, which is the limit", MaxExpansion)
)

// meter enforces the limits on a stream. Its first error is its last word, so
// that looking ahead cannot swallow one.
type meter struct {
	ctx        context.Context
	r          io.Reader
	bytes      int64
	compressed *meter
	err        error
}

func (m *meter) Read(p []byte) (n int, _ error) {
	switch {
	case m.err != nil:
	case m.ctx.Err() != nil:
		m.err = m.ctx.Err()
	case m.bytes > MaxFileBytes:
		m.err = errFileSize
	case m.compressed != nil && m.bytes > max(expansionGrace, MaxExpansion*m.compressed.bytes):
		m.err = errExpansion
	default:
		n, m.err = m.r.Read(p)
		m.bytes += int64(n)
	}
	return n, m.err
}
