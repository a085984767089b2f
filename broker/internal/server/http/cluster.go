package http

import (
	"fmt"

	"github.com/tminusmq/tminus/broker/internal/core"
)

// versionLimitBody has a pointer so that {} lets no version rise, which cannot be undone.
type versionLimitBody struct {
	Version *int `json:"version"`
}

func (r *request) limitVersion(body versionLimitBody) (none struct{}, _ error) {
	if body.Version == nil {
		return none, invalid("give version, as the highest that may become active, or as 0 for no limit")
	}
	err := changeEverywhere(r, core.Configure, fmt.Appendf(nil, "maxActiveVersion=%d\n", *body.Version))
	return none, describe(err, "set maxActiveVersion")
}

func (r *request) resume(struct{}) (none struct{}, _ error) {
	return none, describe(changeEverywhere(r, core.Resume, core.None{}), "resume releases")
}
