"""The commands. Each imports its heavy modules when it runs, so that help is instant."""
