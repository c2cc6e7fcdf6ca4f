"""What every part uses: argument checks, the lazy import of pyarrow, and names for pickles."""
