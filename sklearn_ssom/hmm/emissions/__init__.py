"""What the states of an HMM emit. ``family`` says what each kind supplies."""
