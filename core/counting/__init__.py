"""From wheels in pictures to axles and vehicles."""
