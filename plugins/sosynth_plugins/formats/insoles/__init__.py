"""Insole waveforms as strides and gait phases, for every gait format."""
