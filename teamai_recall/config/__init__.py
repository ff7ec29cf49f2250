"""What applies to a call: scope, settings, registry and artifacts."""
