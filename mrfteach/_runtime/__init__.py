"""What every algorithm runs on: input checks, the backend switch, random streams, threads and the driver."""
