package http

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
)

const (
	catchUpTimeout = 30 * time.Second

	// backupStallTimeout ends a backup that is not being read, since it keeps a
	// snapshot from being removed.
	backupStallTimeout = time.Minute
)

func (s *Server) backup(w http.ResponseWriter, r *http.Request) {
	if err := s.sendBackup(w, r); err != nil {
		s.Logger.Warn("a backup failed", zap.String("for", r.RemoteAddr), zap.Error(err))
	}
}

// sendBackup streams a snapshot that has all that was acknowledged before the request.
func (s *Server) sendBackup(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), catchUpTimeout)
	defer cancel()
	if err := s.Node.CatchUp(ctx); err != nil {
		say(w, http.StatusServiceUnavailable, "a backup might lack acknowledged messages now: "+err.Error())
		return err
	}
	// A node that was behind may only now have learned who may have one.
	if _, ok := s.login(w, r, (*auth.User).MayAdminister); !ok {
		return nil
	}
	stream, size, err := s.Node.Backup()
	if err != nil {
		say(w, http.StatusServiceUnavailable, err.Error())
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
	_, err = io.Copy(stallGuard{w}, stream)
	return errors.Join(err, stream.Close())
}

// stallGuard gives each write its own deadline.
type stallGuard struct{ w http.ResponseWriter }

func (g stallGuard) Write(p []byte) (int, error) {
	if err := http.NewResponseController(g.w).SetWriteDeadline(time.Now().Add(backupStallTimeout)); err != nil {
		return 0, err
	}
	return g.w.Write(p)
}
