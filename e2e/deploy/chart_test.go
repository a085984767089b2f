package deploy

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// These are the release's name and namespace in the chart's guide.
const firstRelease, namespace = "tminus", "tminus"

var chartDir = filepath.Join(deployDir, "helm", "tminus")

// allValues changes every value that shapes a manifest.
const allValues = `
image: {pullPolicy: Always, pullSecrets: [registry]}
replicas: 5
keysSecret: keys
tls: false
settings: {messageDelayLevel: 1s 5s, mappedFileSizeCommitLog: 1073741824, autoCreateTopicEnable: false}
brokerName: broker-b
join: ["other:9876"]
advertise: "balancer.example:9876"
httpHosts: [console.example]
clusterDomain: example
service: {type: LoadBalancer, annotations: {a: b}}
persistence: {size: 1Ti, storageClass: fast}
resources: {limits: {memory: 4Gi}}
drainSeconds: 0
minReadySeconds: 0
startupSeconds: 86400
antiAffinity: {required: false, topologyKey: topology.kubernetes.io/zone}
nodeSelector: {disk: ssd}
tolerations: [{key: dedicated, operator: Exists}]
priorityClassName: system-cluster-critical
podAnnotations: {a: "1"}
podSecurityContext: {runAsUser: null, runAsGroup: null, fsGroup: null}
serviceMonitor: {enabled: true, loginSecret: login, interval: 1m, labels: {release: prometheus}}
`

// helm prepares a command that has an image, and some more values.
func helm(t *testing.T, values string, args ...string) *exec.Cmd {
	dir := t.TempDir()
	return tool(t, "helm", append(args, chartDir, "--namespace", namespace, "--kube-version", "1.34.0",
		"--values", writeFile(t, dir, "image.yaml", "image: {repository: registry.example/tminus, tag: v1}"),
		"--values", writeFile(t, dir, "values.yaml", values))...)
}

// manifest is one object that the chart renders.
type manifest struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Metadata   struct{ Name string }

	text string
}

type manifests []manifest

func render(t *testing.T, release, values string) (all manifests) {
	for text := range strings.SplitSeq(succeed(t, helm(t, values, "template", release)), "\n---\n") {
		m := manifest{text: text}
		require.NoError(t, yaml.Unmarshal([]byte(text), &m))
		all = append(all, m)
	}
	return all
}

// find decodes the object of a kind and a name, which must exist.
func find[T any](t *testing.T, all manifests, kind, name string) (object T) {
	for _, m := range all {
		if m.Kind == kind && m.Metadata.Name == name {
			require.NoError(t, yaml.Unmarshal([]byte(m.text), &object))
			return object
		}
	}
	require.FailNow(t, "the chart has no such object", "%s %s", kind, name)
	return object
}

type configMap struct{ Data map[string]string }

func TestHelmFindsNoFaultInTheChart(t *testing.T) {
	t.Parallel()
	for _, values := range []string{"", allValues} {
		succeed(t, helm(t, values, "lint", "--strict"))
	}
}

func TestSettingsReachThePodsAsTheyWereWritten(t *testing.T) {
	t.Parallel()
	all := render(t, firstRelease, allValues)
	assert.Contains(t, find[configMap](t, all, "ConfigMap", firstRelease).Data["broker.conf"],
		"\nautoCreateTopicEnable=false\nmappedFileSizeCommitLog=1073741824\nmessageDelayLevel=1s 5s\n")

	annotations := func(all manifests) map[string]string {
		return find[statefulSet](t, all, "StatefulSet", firstRelease).Spec.Template.Metadata.Annotations
	}
	assert.NotEqual(t, annotations(all), annotations(render(t, firstRelease, strings.Replace(allValues, "1s 5s", "1s", 1))), "no pod would restart")
}

func TestTheChartRefusesBadValues(t *testing.T) {
	t.Parallel()
	for values, complaint := range map[string]string{
		`image: {repository: ""}`:             "build deploy/Dockerfile",
		`image: {tag: 1.10}`:                  "tag",
		`replicas: 2`:                         "replicas",
		`replicaCount: 3`:                     "replicaCount",
		`tls: "false"`:                        "tls",
		`join: [other]`:                       "join",
		`persistence: {size: "20"}`:           "size",
		`settings: {insecure: true}`:          "settings.insecure is set by the chart",
		`settings: {fileReservedTime: "1\n"}`: "fileReservedTime",
	} {
		printed, err := helm(t, values, "template", firstRelease).CombinedOutput()
		assert.Error(t, err, values)
		assert.Contains(t, string(printed), complaint)
	}
	printed, err := helm(t, "", "template", strings.Repeat("x", 40)).CombinedOutput()
	assert.Error(t, err)
	assert.Contains(t, string(printed), "choose another release name")
}
