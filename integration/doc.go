// Package integration tests Vicinity with outside programs: the debug page in Chromium,
// and the scheduler on an ants pool. It is a module of its own, so that their
// libraries stay out of users' module graphs.
package integration
