"""What the derivative of a step needs besides the stages of the step itself."""
