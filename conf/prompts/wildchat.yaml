dataset: allenai/WildChat-1M
column: conversation
where: {language: English, toxic: false}
