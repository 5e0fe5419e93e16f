from harness_leaderboard.pages.navigation import show_board

show_board()
