"""Build test cases from a tree, and compare a runner's predictions with the tree's."""
