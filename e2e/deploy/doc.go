// Package deploy tests the files under deploy: the Helm chart, the Compose file, the
// Dockerfile's last stage, the systemd unit and the dashboard.
//
// Each file goes through its own tool's checks. Then the tests stand in for the kubelet,
// Docker or systemd: they read the file and run the commands that it has, each node as a
// user without privileges, in a network namespace and a chroot of its own. That needs root.
package deploy
