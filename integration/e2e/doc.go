// Package e2e has the tests that require the command line, a shell or a browser: the tutorial, the examples in
// the help texts, the flags and output of the authoring commands, and the studio's page. The logic underlying
// those commands is tested in the packages under internal/authoring.
//
// The tests with the build tag browser require Chromium on PATH.
package e2e
