package wal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
)

// A sector is what a disk writes whole or not at all. It starts with its generation,
// and a checksum of that, its offset and its content.
const (
	sectorBytes  = 512
	contentBytes = sectorBytes - 8 - 4
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	be         = binary.BigEndian

	errUnwritten = errors.New("it was not written")
)

// generation names one use of a file. A counter would have to be saved before each use.
type generation uint64

func newGeneration() generation { return generation(rand.Uint64()) }

func sectorsFor(bytes int) int { return (bytes + contentBytes - 1) / contentBytes }

func contentOf(sector []byte) []byte { return sector[sectorBytes-contentBytes : sectorBytes] }

func (g generation) checksum(sector []byte, offset int64) uint32 {
	return crc32.Update(uint32(g)^uint32(offset), castagnoli, contentOf(sector))
}

// seal completes a sector whose content is in place.
func (g generation) seal(sector []byte, offset int64) {
	be.PutUint64(sector, uint64(g))
	be.PutUint32(sector[8:], g.checksum(sector, offset))
}

// unseal checks sectors, and moves their contents together. One that matches in neither
// generation nor checksum is left from an earlier use. One that matches in only one is damaged.
func (g generation) unseal(sectors []byte, offset int64) (content []byte, _ error) {
	content = sectors[:0]
	for at := 0; at < len(sectors); at, offset = at+sectorBytes, offset+sectorBytes {
		sector := sectors[at:]
		isCurrent, isWhole := be.Uint64(sector) == uint64(g), be.Uint32(sector[8:]) == g.checksum(sector, offset)
		switch {
		case isCurrent != isWhole:
			return nil, fmt.Errorf("the sector at byte %d fails its checksum", offset)
		case !isCurrent:
			return nil, fmt.Errorf("the sector at byte %d: %w", offset, errUnwritten)
		}
		content = append(content, contentOf(sector)...)
	}
	return content, nil
}
