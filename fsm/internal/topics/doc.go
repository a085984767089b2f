// Package topics owns the commands that change, adopt or delete a whole topic. They
// reach into its groups, its pending messages and what retention has kept, which is
// why they are above those packages and not in package meta.
package topics
