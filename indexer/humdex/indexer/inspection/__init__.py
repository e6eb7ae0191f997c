"""What `humdex info` and `humdex melody` show."""
