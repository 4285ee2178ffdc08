"""What an operator would do, written as generators that the Station runs: a shot, bring-up and the sweep."""
