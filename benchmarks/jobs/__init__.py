"""One module a topic. Each registers its rows with `harness.add` and imports a peer only when its row runs."""
