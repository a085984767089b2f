//go:build interop

package interop

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
)

const (
	pythonSDKVersion = "5.1.2"
	nodeSDKVersion   = "1.0.8"

	// A release has a directory of its own, which shows whether it is installed.
	// Python's two packages could not share one anyway: both are named rocketmq.
	pythonSDKPackages = "../../bin/python-sdk-" + pythonSDKVersion
	nodeSDKPackages   = "../../bin/node-sdk-" + nodeSDKVersion
)

func installSDKs() {
	if _, err := os.Stat(filepath.Join(pythonSDKPackages, "rocketmq")); err != nil {
		prepare("python3", "-m", "pip", "install", "--quiet", "--upgrade", "--target", pythonSDKPackages,
			"rocketmq-python-client=="+pythonSDKVersion)
	}
	if _, err := os.Stat(filepath.Join(nodeSDKPackages, "package.json")); err != nil && !testing.Short() {
		prepare("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", nodeSDKPackages,
			"rocketmq-client-nodejs@"+nodeSDKVersion)
	}
}

// allSDKs are only Java's and Python's with -short.
func allSDKs(t *testing.T) []client {
	if testing.Short() {
		return []client{javaSDKClient(t), pythonSDKClient()}
	}
	return []client{javaSDKClient(t), springSDKClient(t), pythonSDKClient(), nodeSDKClient()}
}

func javaSDKClient(t *testing.T) client {
	return client{name: "java", family: javaSDK, command: javaCommand(t, "sdk", "tminus.interop.sdk.SdkClient")}
}

func springSDKClient(t *testing.T) client {
	return client{name: "spring", family: springSDK, command: javaCommand(t, "sdk-spring", "tminus.interop.sdk.spring.SpringClient")}
}

func pythonSDKClient() client {
	return client{name: "python", family: pythonSDK, command: sdkPython("python/sdk.py")}
}

// sdkPython returns the command line of a Python that has the SDK.
func sdkPython(args ...string) []string {
	return append([]string{"env", "PYTHONPATH=" + pythonSDKPackages, "python3", "-B"}, args...)
}

func nodeSDKClient() client {
	modules := filepath.Join(nodeSDKPackages, "node_modules")
	return client{name: "node", family: nodeSDK, command: []string{"env", "NODE_PATH=" + modules, "node", "node/sdk.js"}}
}

// launchSDK gives Java and Python every endpoint. The others get the first: Node's
// SDK would look up the whole list as one name.
func (c client) launchSDK(t *testing.T, endpoints []string) *driver.Process {
	if c.family != javaSDK && c.family != pythonSDK {
		endpoints = endpoints[:1]
	}
	return c.launch(t, target{nameServers: endpoints})
}

// as returns the client with credentials.
func (c client) as(user, secret string) client {
	c.command = slices.Concat([]string{"env", driver.AccessKeyVariable + "=" + user, driver.SecretKeyVariable + "=" + secret}, c.command)
	return c
}
