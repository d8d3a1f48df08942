"""The benchmark. docs/performance.md gives its method; run.sh runs it."""
