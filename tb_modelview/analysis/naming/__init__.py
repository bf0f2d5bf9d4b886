"""What a name means: one answer for every command that takes one."""
