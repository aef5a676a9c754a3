package source

import (
	"bufio"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/archscaler/archscaler/cluster/source/internal/manifest"
)

// A snapshot is a list under a kind of its own, which tells Load that the
// cluster's controllers have had their say.
const snapshotKind = "Snapshot"

var snapshotVersion = schema.GroupVersion{Group: "archscaler.io", Version: "v1"}

// WriteSnapshot writes what planning needs of the cluster, as JSON that Load
// reads. progress is as in Input.
func (c *Cluster) WriteSnapshot(ctx context.Context, w io.Writer, progress func(objects int)) (Summary, error) {
	objects := newCollection(progress)
	objects.summary.Taken = time.Now().UTC().Truncate(time.Second)
	if err := c.collect(ctx, objects); err != nil {
		return Summary{}, err
	}
	err := objects.writeSnapshot(w)
	return objects.summary, err
}

// SaveSnapshot is WriteSnapshot to a file, gzipped if its name ends in .gz. A
// failure leaves an earlier file of that name as it was.
func (c *Cluster) SaveSnapshot(ctx context.Context, path string, progress func(objects int)) (Summary, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return Summary{}, fmt.Errorf("save %s: not a regular file", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".archscaler-snapshot-*")
	if err != nil {
		return Summary{}, fmt.Errorf("save %s: %w", path, err)
	}
	defer func() { _ = os.Remove(file.Name()) }()

	var summary Summary
	if strings.HasSuffix(path, ".gz") {
		zipped := gzip.NewWriter(file)
		summary, err = c.WriteSnapshot(ctx, zipped, progress)
		err = errors.Join(err, zipped.Close())
	} else {
		summary, err = c.WriteSnapshot(ctx, file, progress)
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return Summary{}, fmt.Errorf("save %s: %w", path, err)
	}
	return summary, os.Rename(file.Name(), path)
}

// writeSnapshot empties the collection, one object to a line.
func (c *collection) writeSnapshot(w io.Writer) error {
	out := bufio.NewWriter(w) // keeps its first error for Flush
	_, _ = fmt.Fprintf(out, `{"apiVersion":%q,"kind":%q,"taken":%q,"items":[`, snapshotVersion, snapshotKind, c.summary.Taken.Format(time.RFC3339))
	separator := "\n"
	for _, kind := range c.kinds {
		for _, name := range c.names(kind) {
			v, _ := c.take(kind, name)
			obj, err := v.object(kind)
			if err != nil {
				return err
			}
			data, err := json.Marshal(obj)
			if err != nil {
				return err
			}
			_, _ = fmt.Fprintf(out, "%s%s", separator, data)
			separator = ",\n"
		}
	}
	_, _ = out.WriteString("\n]}\n")
	return out.Flush()
}

// openSnapshot marks the items of l as those of a whole cluster.
func (r *fileReader) openSnapshot(doc manifest.Document, h header, l *list) error {
	if h.APIVersion != snapshotVersion.String() {
		return fmt.Errorf("%s: the snapshot has version %q, and this archscaler reads only %s", doc.Where(), h.APIVersion, snapshotVersion)
	}
	var taken time.Time
	if h.Taken != nil {
		if err := json.Unmarshal(h.Taken, &taken); err != nil {
			return fmt.Errorf("%s: the snapshot's time: %w", doc.Where(), err)
		}
	}
	l.from.cluster = true
	r.objects.note(func(s *Summary) {
		s.WholeCluster = true
		if taken.After(s.Taken) {
			s.Taken = taken
		}
	})
	return nil
}
