# An input of the action. Its output is {"version": "1.5.0"}.
version: 1.4.2
bump: minor
