"""The papers' comparisons and ablations at size `small`. docs/results.md is made from them."""
