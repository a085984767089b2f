package record

import "net/netip"

// WithStoreHost returns a copy of records, laid end to end, in which each names
// host as the broker that stored it.
func WithStoreHost(records []byte, host netip.AddrPort) ([]byte, error) {
	changed := make([]byte, 0, len(records))
	for len(records) > 0 {
		r, rest, err := Decode(records)
		if err != nil {
			return nil, err
		}
		r.StoreHost = host
		changed, records = r.Append(changed), rest
	}
	return changed, nil
}
