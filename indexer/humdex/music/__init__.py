"""What every other stage speaks: melodies, pitch tracks and their units, typed notes, kernels and networks.

Takes numbers and typed text, and gives `Melody` and `PitchTrack`. May import only `humdex.errors`.

Conventions, which hold everywhere:

- Pitch is in `semitones` on MIDI's scale, with fractions: 69 is A4, at 440 Hz. In a pitch track, 0 is silence.
- `seconds` count from the start of the file or clip, and follow a file's tempo changes. A `beat` is a quarter note.
- Frame `i` of a track describes the time `i / frames_per_second`.
- A range of notes or frames includes its `first` or `start`, and not its `end`.
- An array's shape is written as (rows, columns).
"""
