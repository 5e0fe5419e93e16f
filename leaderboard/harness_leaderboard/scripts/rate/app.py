import sys

from harness_leaderboard.pages.rate import show

show(tuple(sys.argv[1:]))
