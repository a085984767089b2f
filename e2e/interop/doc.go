// Package interop shows that RocketMQ's own clients work with tminus, and
// where tminus and RocketMQ differ. It holds only tests.
//
// A scenario is one story about a broker, written once. It runs for every pair
// of a client and a target. A client is a library behind a driver process (see
// internal/driver). A target is a three-node tminus cluster, or a real RocketMQ
// server. Where the targets differ, the scenario states both outcomes with
// differs, and docs/compatibility.md lists the difference.
//
// Without build tags the stock Go client runs against tminus, which needs only
// Go. The tag "interop" adds Java's clients, the Spring Boot starter, the Python
// package that wraps the C++ client, tminus's own client, RocketMQ, and changes
// to groups and clusters under load. It needs Java 17, Maven, Python 3.10 with
// pip, and Node 18 with npm:
//
//	go test -tags interop ./e2e/interop -run 'TestScenarios/rocketmq/java-5$/retry'
//
// The tag also adds RocketMQ 5's gRPC SDKs for Java, Python and Node, the v5 Spring
// starter, and POP over Remoting. Their reference is RocketMQ's proxy, and
// sdk_differences_test.go lists where tminus differs from it:
//
//	go test -tags interop ./e2e/interop -run 'TestSDKScenarios/rocketmq/node/push-retry'
//
// TestMigration imports from RocketMQ 4.9 and 5.x under traffic, by the steps of docs/migration.md.
package interop
