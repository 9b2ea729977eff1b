package feed_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"mcpscope/internal/console/feed"
)

// watch returns a function that waits for the next update, and describes it with its time.
func watch(t *testing.T, f *feed.Feed, since uint64, tapped <-chan struct{}) (next func() string) {
	updates, began := make(chan string), time.Now()
	go f.Watch(t.Context(), since, tapped, func(topics feed.Topics) error {
		select {
		case updates <- fmt.Sprint(time.Since(began), topics.Names()):
		case <-t.Context().Done():
		}
		return nil
	})
	return func() string { return <-updates }
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestChangesMergeAndAQuietStreamIsKeptAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f feed.Feed
		tapped := make(chan struct{}, 1)
		next := watch(t, &f, f.Version(), tapped)
		expect(t, next(), "0s []")
		for range 1000 {
			f.Changed(feed.Logs)
		}
		f.Notifier(feed.Calls)()
		expect(t, next(), "120ms [calls logs]")
		tapped <- struct{}{}
		expect(t, next(), "240ms [transcript]")
		expect(t, next(), "25.36s []")
	})
}

func TestAPageThatMissedAChangeGetsEveryTopic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f feed.Feed
		drawn := f.Version()
		f.Changed(feed.Lists)
		expect(t, watch(t, &f, drawn, nil)(), "0s [transcript connections lists calls logs apps]")
	})
}

func TestASlowWatcherHoldsNobodyUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f feed.Feed
		slow, quick := watch(t, &f, 0, nil), watch(t, &f, 0, nil)
		synctest.Wait()
		quick()
		f.Changed(feed.Logs)
		expect(t, quick(), "120ms [logs]")
		f.Changed(feed.Lists)
		expect(t, quick(), "240ms [lists]")
		slow()
		expect(t, slow(), "360ms [lists logs]")
	})
}

func TestWatchEndsWhenSendingFails(t *testing.T) {
	var f feed.Feed
	watched := false
	f.Watch(context.Background(), 0, nil, func(feed.Topics) error {
		watched = f.Watched()
		return errors.New("the tab is closed")
	})
	if !watched || f.Watched() {
		t.Errorf("watched meanwhile: %t, afterwards: %t", watched, f.Watched())
	}
}
