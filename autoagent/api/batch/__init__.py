"""Many runs, one for each row of a table."""
