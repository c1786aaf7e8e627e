"""What a build made, gathered into the folder that ships."""
