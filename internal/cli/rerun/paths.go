package rerun

import (
	"context"
	"os"
	"path/filepath"

	"mcpscope/internal/system/watch"
)

// Watch gives the changes of several paths, until ctx ends. Each file is named with its path in front.
func Watch(ctx context.Context, paths, ignore []string) (<-chan watch.Change, error) {
	changes := make(chan watch.Change)
	for _, path := range paths {
		w, err := watch.New(path, ignore...)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, w.Close)
		info, err := os.Stat(path)
		isFile := err == nil && !info.IsDir()
		go func() {
			for change := range w.Changes() {
				for i, file := range change.Files {
					change.Files[i] = filepath.Join(path, file)
					if isFile {
						change.Files[i] = path
					}
				}
				select {
				case changes <- change:
				case <-ctx.Done():
				}
			}
		}()
	}
	return changes, nil
}
