"""What every layer needs: argument checks, declared parameters, progress, files and paths."""
