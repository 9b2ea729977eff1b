package traffic

import (
	"context"

	"mcpscope/internal/transcript"
)

// SharedStreams returns what is held of the streams while several calls are read.
func (r Reader) SharedStreams(ctx context.Context) ([]*transcript.Entry, error) {
	return r.sharingStreams(ctx).sharedStreams()
}
