package remoting

import (
	"github.com/tminusmq/tminus/transport"
)

// UserHeader heads [RequestDeleteUser].
type UserHeader struct {
	Name string
}

func (h *UserHeader) bind(b *binder) { bindText(b, "name", &h.Name, required) }

// AdoptUsersHeader heads [RequestAdoptUsers].
type AdoptUsersHeader struct {
	Broker string // whose changes are taken over
}

func (h *AdoptUsersHeader) bind(b *binder) { bindText(b, "broker", &h.Broker, required) }

// UserList answers [RequestUsers].
type UserList struct {
	Users []transport.User `json:"users"` // by name, without their secrets
	// Open says that the broker asks nobody who they are.
	Open bool `json:"open"`
}
