package fanout

import "context"

// AllPages gathers a list that a Raft group gives a page at a time, in order of name.
// pageAfter asks for those that follow a name. An empty page is the last.
func AllPages[T any](name func(T) string, pageAfter func(last string) Ask[[]T]) Ask[[]T] {
	return func(ctx context.Context, broker string) ([]T, error) {
		all := []T{}
		for last := ""; ; last = name(all[len(all)-1]) {
			page, err := pageAfter(last)(ctx, broker)
			if err != nil || len(page) == 0 {
				return all, err
			}
			all = append(all, page...)
		}
	}
}
